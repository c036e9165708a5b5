import html
import io
import re
import zlib

import pypdfium2
import pytest
from PIL import Image

from approvals.demo import invoices
from approvals.previews import rendering
from approvals.previews.models import Page, Preview
from audit.content import erasing
from tests.support.clients import SUPPLIES, ok, transfer
from tests.support.console import client

INVOICE = invoices.pdf(SUPPLIES, "Invoice 1", {"Paper": "12.00"}, "Thank you")


def picture(format, size=(3000, 1500), mode="RGB", **options):
    Image.new(mode, size).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def attach(agent, *files):
    return agent.propose(transfer(attachments=[ok(agent.upload(raw), 201)["id"] for raw in files]))


def render_due():
    for digest in rendering.due_digests():
        rendering.render(digest)


def images(page):
    return [html.unescape(path) for path in re.findall(r'<img src="(/proposals/[^"]+)"', page)]


def test_pdfs_and_pictures_are_drawn_by_the_worker_and_originals_only_download(agent, reviewer):
    turned = Image.Exif()
    turned[0x0112] = 6
    proposal = attach(agent, INVOICE, picture("JPEG", exif=turned), picture("PNG", (20, 10), "RGBA"))
    assert "Drawing a preview" in reviewer.page(proposal)
    render_due()

    page = reviewer.page(proposal)
    responses = [reviewer.get(path) for path in images(page)]
    invoice, photo, clear = (Image.open(io.BytesIO(response.content)) for response in responses)
    assert {response.headers["Content-Type"] for response in responses} == {"image/webp"}
    assert (invoice.width, photo.size, clear.getpixel((0, 0))) == (1400, (1000, 2000), (255, 255, 255))
    assert invoice.convert("L").getextrema()[0] < 60  # there is ink on it
    assert client().get(images(page)[0]).status_code == 302

    original = reviewer.get(html.unescape(re.search(r'href="([^"]+/attachments/0\?[^"]+)"', page)[1]))
    assert (original.content, original.headers["Content-Type"]) == (INVOICE, "application/octet-stream")
    assert original.headers["Content-Disposition"].startswith("attachment")


def test_a_long_pdf_says_how_much_is_not_shown(agent, reviewer):
    document = pypdfium2.PdfDocument.new()
    for _ in range(12):
        document.new_page(14_000, 100)
    document.save(file := io.BytesIO())
    proposal = attach(agent, file.getvalue())
    render_due()
    assert "These are 10 of 12 pages" in reviewer.page(proposal)


def test_broken_and_oversized_files_give_no_preview_and_hold_up_no_other(agent, reviewer):
    huge = bytearray(picture("PNG", (1, 1)))
    huge[16:24] = (9000).to_bytes(4) * 2
    huge[29:33] = zlib.crc32(huge[12:29]).to_bytes(4)
    proposal = attach(agent, INVOICE[:200], b"<svg onload='alert(1)'/>", bytes(huge), picture("GIF", (9, 9)))
    render_due()
    page = reviewer.page(proposal)
    assert (page.count("No preview"), len(images(page))) == (3, 1)


@pytest.mark.parametrize("limit", ["time", "memory"])
def test_past_a_limit_there_is_no_preview(agent, reviewer, monkeypatch, limit):
    if limit == "time":
        monkeypatch.setattr(rendering, "SECONDS", 0.001)
    else:
        monkeypatch.setattr(rendering, "MEMORY", 2**20)
    proposal = attach(agent, INVOICE)
    render_due()
    assert "No preview" in reviewer.page(proposal)


def test_a_swapped_picture_is_not_shown_and_an_erased_one_is_gone(console, agent, reviewer):
    proposal = attach(agent, INVOICE)
    render_due()
    [path] = images(reviewer.page(proposal))
    Page.objects.update(image=picture("WEBP", (9, 9)))
    assert reviewer.get(path).status_code == 409
    assert "console.alarm" in console.kinds()

    erasing.send(None, proposals={proposal["id"]}, people=set(), digests={Preview.objects.get().digest})
    assert (reviewer.get(path).status_code, Page.objects.count()) == (404, 0)
