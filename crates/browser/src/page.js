// @ts-check
// What the driver runs in a page, in a world of its own.

/** A page with fewer characters of text is bare. */
const BARE = 200;
const MAX_FRAGMENT_LINKS = 5000;

/**
 * The document and every shadow root in it.
 * @param {Document | ShadowRoot} root
 * @returns {(Document | ShadowRoot)[]}
 */
function rootsOf(root) {
  const hosted = [...root.querySelectorAll("*")].flatMap((element) => element.shadowRoot ?? []);
  return [root, ...hosted.flatMap(rootsOf)];
}

/**
 * The page, and each large pane that scrolls by itself.
 * @returns {Element[]}
 */
function findPanes() {
  const elements = rootsOf(document).flatMap((root) => [...root.querySelectorAll("*")]);
  const panes = elements.filter(
    (element) =>
      element.clientHeight > innerHeight / 4 &&
      element.clientWidth > innerWidth / 4 &&
      element.scrollHeight > element.clientHeight + 1 &&
      /auto|scroll/.test(getComputedStyle(element).overflowY),
  );
  return [...new Set(panes.concat(document.scrollingElement ?? []))];
}

/** @type {Element[] | undefined} */
let panes;
/** @type {number | undefined} */
let lastHeight;

/** @returns {Promise<boolean>} Whether anything moved. */
async function scrollOneScreen() {
  panes ??= findPanes();
  const moved = panes.filter((pane) => {
    const before = pane.scrollTop;
    void pane.scrollTo({ top: before + pane.clientHeight, behavior: "instant" });
    return pane.scrollTop > before;
  });
  if (moved.length > 0) {
    // Observers hear of the new place after the next frame.
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
  }
  return moved.length > 0;
}

/** @returns {boolean} Whether the panes are longer than at the last call. */
function hasGrown() {
  const before = lastHeight ?? Infinity;
  lastHeight = (panes ?? []).reduce((sum, pane) => sum + pane.scrollHeight, 0);
  return lastHeight > before;
}

/** @returns {number} The page's height. */
function scrollToTop() {
  panes?.forEach((pane) => void pane.scrollTo({ top: 0, behavior: "instant" }));
  return document.scrollingElement?.scrollHeight ?? 0;
}

/**
 * @param {CSSStyleSheet} sheet
 * @returns {string} Its rules, fit for an element of the page: they cannot end it, and their URLs still lead right.
 */
function rulesOf(sheet) {
  const rules = [...sheet.cssRules].map((rule) => rule.cssText).join("\n").replace(/<\/(style)/gi, "<\\/$1");
  const base = sheet.href;
  if (!base) return rules;
  return rules.replace(/url\("([^"#\\][^"\\]*)"\)/g, (all, url) => (URL.canParse(url, base) ? `url("${new URL(url, base)}")` : all));
}

/**
 * @param {CSSStyleSheet} sheet
 * @returns {HTMLStyleElement}
 */
function styleOf(sheet) {
  const style = document.createElement("style");
  style.textContent = rulesOf(sheet);
  if (sheet.media.length > 0) style.media = sheet.media.mediaText;
  return style;
}

/**
 * Writes down the rules that scripts gave to the browser without any text.
 * @param {Document | ShadowRoot} root
 */
function keepStyles(root) {
  for (const style of root.querySelectorAll("style")) {
    if (!style.sheet) continue;
    // Text that is still true is kept, since it has the rules that only other browsers know.
    const written = new CSSStyleSheet();
    const text = style.textContent ?? "";
    written.replaceSync(text);
    const own = [...style.sheet.cssRules].filter((rule) => rule.constructor.name !== "CSSImportRule");
    const isTrue = own.length === written.cssRules.length && own.every((rule, at) => rule.cssText === written.cssRules[at].cssText);
    if (style.sheet.disabled) style.media = "not all";
    else if (!isTrue) style.textContent = rulesOf(style.sheet);
  }
  for (const link of root.querySelectorAll("link")) {
    if (link.sheet?.disabled) link.media = "not all";
    else if (link.sheet && link.hasAttribute("data-frontier-changed")) link.replaceWith(styleOf(link.sheet));
  }
  for (const sheet of root.adoptedStyleSheets.filter((adopted) => !adopted.disabled)) {
    ("body" in root ? (root.body ?? root.documentElement) : root).append(styleOf(sheet));
  }
}

/**
 * @param {HTMLCanvasElement | HTMLImageElement} picture
 * @returns {string | undefined} A `data:` URL, unless it is empty or from another origin.
 */
function dataOf(picture) {
  const canvas = document.createElement("canvas");
  canvas.width = "naturalWidth" in picture ? picture.naturalWidth : picture.width;
  canvas.height = "naturalHeight" in picture ? picture.naturalHeight : picture.height;
  try {
    canvas.getContext("2d")?.drawImage(picture, 0, 0);
    return canvas.toDataURL();
  } catch {
    return undefined;
  }
}

/**
 * Writes down what only the running page knows: its drawings, its frames' content and the state of its forms.
 * @param {Document | ShadowRoot} root
 * @param {number} depth How many frames lie above it.
 */
function keepState(root, depth) {
  for (const canvas of root.querySelectorAll("canvas")) {
    const data = dataOf(canvas);
    if (data) canvas.style.background = `url("${data}") 0 0 / 100% 100%`;
  }
  for (const image of root.querySelectorAll("img")) {
    if (image.src.startsWith("blob:")) image.src = dataOf(image) ?? image.src;
  }
  for (const input of root.querySelectorAll("input")) {
    if (/^(checkbox|radio)$/.test(input.type)) input.toggleAttribute("checked", input.checked);
    else if (!/^(password|file|hidden)$/.test(input.type) && input.value) input.setAttribute("value", input.value);
  }
  for (const area of root.querySelectorAll("textarea")) area.textContent = area.value;
  for (const option of root.querySelectorAll("option")) option.toggleAttribute("selected", option.selected);
  for (const frame of root.querySelectorAll("iframe")) {
    // A frame with a URL of its own is a file of its own.
    const inner = frame.contentDocument;
    if (depth < 3 && inner?.documentElement && !inner.URL.startsWith("http") && !frame.src.startsWith("http")) {
      makeStatic(inner, depth + 1);
      const shadowRoots = rootsOf(inner).flatMap((other) => ("host" in other ? [other] : []));
      const tags = /** @type {Element} */ (inner.documentElement.cloneNode()).outerHTML;
      const html = tags.slice(0, tags.lastIndexOf("</")) + inner.documentElement.getHTML({ shadowRoots });
      frame.setAttribute("data-frontier-srcdoc", `<!doctype html>${html}`);
      frame.removeAttribute("srcdoc");
    }
  }
}

/**
 * Removes what would build the page a second time, or stand in for it.
 * @param {Document | ShadowRoot} root
 */
function removeScripts(root) {
  const unwanted = `script:not([type*="json" i]), noscript, link[rel~="modulepreload" i], link[rel~="preload" i],
    link[rel~="prefetch" i], meta[charset], meta[http-equiv^="content-type" i], meta[http-equiv^="content-security" i]`;
  root.querySelectorAll(unwanted).forEach((element) => element.remove());
  for (const element of root.querySelectorAll("*")) {
    const handlers = element.getAttributeNames().filter((name) => name.startsWith("on") && name in element);
    handlers.forEach((name) => element.removeAttribute(name));
  }
}

/**
 * Makes a link such as `#/guide?id=setup`, to a heading of this very page, a plain `#setup`.
 * @param {Document | ShadowRoot} root
 */
function simplifyAnchors(root) {
  const pathOf = (/** @type {string} */ hash) => hash.split("?")[0].replace(/^#!?\/?/, "");
  for (const link of root.querySelectorAll("a")) {
    if (!/^#[/!].*\?id=[^&]+$/.test(link.hash) || pathOf(link.hash) !== pathOf(location.hash)) continue;
    const id = new URLSearchParams(link.hash.split("?")[1]).get("id") ?? "";
    if (link.pathname === location.pathname && root.getElementById(id)) link.href = `#${id}`;
  }
}

/**
 * Adds the one script of a rendered page, which gives its custom elements empty definitions. Style sheets, also those
 * that we cannot read, hide such elements while they are `:not(:defined)`.
 * @param {Document} page
 */
function keepDefinitions(page) {
  const elements = rootsOf(page).flatMap((root) => [...root.querySelectorAll(":defined")]);
  const custom = elements.filter((element) => element.namespaceURI?.endsWith("xhtml"));
  const names = [...new Set(custom.map((element) => element.localName))].filter((name) => /^\w+-[\w.-]*$/.test(name));
  if (names.length === 0) return;
  const script = page.createElement("script");
  script.append(`for (const name of "${names.join(" ")}".split(" ")) customElements.define(name, class extends HTMLElement {})`);
  (page.head ?? page.documentElement).append(script);
}

/**
 * @param {Document} page
 * @param {number} depth
 */
function makeStatic(page, depth) {
  for (const root of rootsOf(page)) {
    keepStyles(root);
    keepState(root, depth);
    removeScripts(root);
    simplifyAnchors(root);
  }
  keepDefinitions(page);
}

/** @returns {boolean} Whether the page shows next to no text. */
function isBare() {
  const texts = rootsOf(document).flatMap((root) => ("body" in root ? [root.body] : [...root.children]));
  const shown = texts.map((part) => (part instanceof HTMLElement && part.checkVisibility() ? part.innerText : ""));
  return shown.join("").trim().length < BARE;
}

/**
 * Turns the page into one that looks the same without its scripts. Its scripts must have been stopped.
 * @param {string} url What was opened.
 * @param {string[]} navigations Where scripts tried to go.
 * @param {number} maxLength
 * @returns {{isBare: boolean, isTooLarge: boolean, fragmentLinks: string[]}}
 */
function freeze(url, navigations, maxLength) {
  if (!location.protocol.startsWith("http") || !document.documentElement) throw new Error("it has left the web");
  const wasBare = isBare();
  makeStatic(document, 0);

  const head = document.head ?? document.documentElement;
  const add = (/** @type {string} */ name, /** @type {Record<string, string>} */ attributes) => {
    const element = document.createElement(name);
    Object.entries(attributes).forEach(([key, value]) => element.setAttribute(key, value));
    head.prepend(element);
  };
  // A router may have moved the page to another folder, which its links then start from.
  const folderOf = (/** @type {string} */ address) => new URL(".", address).href;
  if (folderOf(location.href) !== folderOf(url)) add("base", { href: document.baseURI });
  const target = navigations.find((other) => other !== url.split("#")[0]);
  if (wasBare && target) add("meta", { "http-equiv": "refresh", content: `0; url=${target}` });
  add("meta", { charset: "utf-8" });

  const own = [url, location.href].map((address) => address.split("#")[0]);
  const links = rootsOf(document).flatMap((root) => [...root.querySelectorAll("a")]);
  const hashes = links.filter((link) => link.hash && own.includes(link.href.split("#")[0])).map((link) => link.hash);
  const fragmentLinks = [...new Set(hashes)].slice(0, MAX_FRAGMENT_LINKS);
  return { isBare: wasBare, fragmentLinks, isTooLarge: document.documentElement.outerHTML.length > maxLength };
}

void Object.assign(globalThis, { scrollOneScreen, hasGrown, scrollToTop, isBare, freeze });
