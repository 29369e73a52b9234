// @ts-check
// What runs in each frame before the page's own scripts, in their world.
{
  // Open shadow roots can be searched for styles and scripts.
  const attach = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (/** @type {ShadowRootInit} */ options) {
    return attach.call(this, { ...options, mode: "open" });
  };

  // Only the script that changes a linked style sheet knows that it differs from its file.
  for (const name of /** @type {const} */ (["insertRule", "deleteRule", "addRule", "removeRule"])) {
    CSSStyleSheet.prototype[name] = new Proxy(/** @type {any} */ (CSSStyleSheet.prototype[name]), {
      apply(change, sheet, values) {
        const result = Reflect.apply(change, sheet, values);
        if (sheet.href) sheet.ownerNode?.toggleAttribute?.("data-frontier-changed", true);
        return result;
      },
    });
  }

  // A script cannot be stopped while its dialog is open.
  const nothing = () => {};
  Object.assign(window, { alert: nothing, confirm: () => false, prompt: () => null });
  Object.assign(window, { open: () => null, print: nothing, close: nothing });

  // The ways of leaving the page that make no request, which could be refused.
  if (window === top) {
    Object.assign(History.prototype, { back: nothing, forward: nothing, go: (steps = 0) => steps || location.reload() });
    /** @type {any} */ (window).navigation?.addEventListener("navigate", (/** @type {any} */ event) => {
      if (!event.destination.url.startsWith("http")) event.preventDefault();
    });
  }
}
