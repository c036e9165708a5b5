"""The program that opens an agent's file: bytes on standard input, pictures as JSON on standard output.

It runs confined, and imports nothing of the console's. Any failure means "no preview".
"""

import base64
import io
import json
import sys
from typing import Any

MAX_PAGES = 10
MAX_PIXELS = 50_000_000
BOX = (1400, 2000)


def _pdf(raw: bytes) -> tuple[int, list[Any]]:
    import pypdfium2

    document = pypdfium2.PdfDocument(raw)
    document.init_forms()  # or what was typed into a form's fields would be missing
    pages = (document[number] for number in range(min(len(document), MAX_PAGES)))
    return len(document), [
        page.render(scale=min(BOX[0] / page.get_width(), BOX[1] / page.get_height())).to_pil() for page in pages
    ]


def _picture(raw: bytes) -> tuple[int, list[Any]]:
    from PIL import Image, ImageOps

    # Named, as some of Pillow's other formats start programs of their own.
    file = Image.open(io.BytesIO(raw), formats=["PNG", "JPEG", "GIF", "WEBP", "TIFF"])
    length, pages = getattr(file, "n_frames", 1), []
    for number in range(min(length, MAX_PAGES)):
        file.seek(number)
        if file.width * file.height > MAX_PIXELS:
            raise ValueError("The picture is too large.")
        page = ImageOps.exif_transpose(file).convert("RGBA")
        page.thumbnail(BOX)
        pages.append(Image.alpha_composite(Image.new("RGBA", page.size, "white"), page))
    return length, pages


def main() -> None:
    raw = sys.stdin.buffer.read()
    length, pages = _pdf(raw) if b"%PDF-" in raw[:1024] else _picture(raw)
    drawn = []
    for page in pages:
        page.convert("RGB").save(image := io.BytesIO(), "WEBP", quality=85, method=1)
        drawn.append({"size": page.size, "image": base64.b64encode(image.getvalue()).decode()})
    json.dump({"length": length, "pages": drawn}, sys.stdout)


if __name__ == "__main__":
    main()
