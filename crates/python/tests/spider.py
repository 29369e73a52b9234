"""An ordinary spider. It takes its seeds and settings as JSON, and prints what it met as JSON."""

import json
import sys

import scrapy
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import IgnoreRequest

seeds, settings = json.loads(sys.argv[1])
seen = {"pages": [], "ignored": {}}


class Spider(scrapy.Spider):
    name = "test"
    custom_settings = settings

    async def start(self):
        for seed in seeds:
            yield scrapy.Request(**(seed if isinstance(seed, dict) else {"url": seed}), errback=self.failed)

    def parse(self, response):
        seen["pages"].append(response.url)
        yield from response.follow_all(css="a", errback=self.failed)
        yield {"file_urls": [response.urljoin(source) for source in response.css("img::attr(src)").getall()]}

    def failed(self, failure):
        if failure.check(IgnoreRequest):
            seen["ignored"][failure.request.url] = type(getattr(failure.value, "refusal", None)).__name__


usual = {"USER_AGENT": "acmebot/1.0", "FRONTIER_DELAY": 0, "LOG_LEVEL": "ERROR", "RETRY_GIVE_UP_LOG_LEVEL": "INFO"}
quiet = {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
early = {"TWISTED_REACTOR_ENABLED": settings.get("TWISTED_REACTOR_ENABLED", True)}
process = AsyncCrawlerProcess({"ADDONS": {"frontier.scrapy.Addon": 0}} | usual | quiet | early)
crawler = process.create_crawler(Spider)
process.crawl(crawler)
process.start()
print(json.dumps(seen | {"stats": crawler.stats.get_stats()}, default=str))
