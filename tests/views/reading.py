"""Reads pages as a person would."""

import html
import re


def listed(page):
    return re.findall(r'<li id="p-([0-9a-f]{32})"', page)


def words(page):
    main = page.partition("<main")[2].partition("</main>")[0] or page
    return " ".join(html.unescape(re.sub("<[^>]+>", "", main)).split())


def picks(page):
    return re.findall(r'type="checkbox" value="([^"]+)"', page)


def batch_of(picked):
    return "/batch?" + "&".join(f"pick={pick}" for pick in picked)
