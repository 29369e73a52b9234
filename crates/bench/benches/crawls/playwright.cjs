// @ts-check
// A plain crawler: BROWSER URL TABS. It saves each rendered page, and follows its links.
const { writeFileSync } = require("node:fs");
const { chromium } = require("playwright-core");

async function main() {
  const [executablePath, seed, tabs] = process.argv.slice(2);
  const browser = await chromium.launch({ executablePath });
  const context = await browser.newContext({ viewport: { width: 1280, height: 1024 } });
  const pages = await Promise.all(Array.from({ length: Number(tabs) }, () => context.newPage()));
  const queue = [seed];
  const seen = new Set(queue);
  let saved = 0;
  while (queue.length > 0) {
    const visits = queue.splice(0, pages.length).map(async (url, tab) => {
      await pages[tab].goto(url, { waitUntil: "networkidle" });
      const html = await pages[tab].content();
      writeFileSync(`page-${saved++}.html`, html);
      return pages[tab].$$eval("a", (links) => links.map((link) => link.href));
    });
    for (const link of (await Promise.all(visits)).flat()) {
      if (!seen.has(link)) queue.push(link);
      seen.add(link);
    }
  }
  await browser.close();
}

void main();
