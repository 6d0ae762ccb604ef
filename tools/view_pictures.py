"""Draws the docs' pictures of the view in headless Chromium, from the demo's clip."""

import io
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from stream_inv import Blendshapes, Inverter
from stream_inv.audio.sources import DEMO_CLIP
from stream_inv.view.page import add_page, open_server

SOUNDS = [396, 222, 486, 251, 210, 104]  # the frames of an ɑ, i, u, m, s and k
FILM = range(160, 340, 5)
PANEL = (360, 410)
_ONLY_THE_HEADS = """
header, main > section:not(#profile, #mouth), .legend { display: none !important; }
body, main { display: block; padding: 0; } #profile { height: 280px; } #mouth { height: 130px; }
main > section { border-radius: 0; border-right: 4px solid white; }"""


@contextmanager
def chromium(*switches):
    path = shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=switches)


def picture(page, frame):
    page.evaluate("async (frame) => (await import('/main.js')).player.seek(frame)", frame)
    page.locator(f'body[data-time="{frame / 100:.2f}"]').wait_for()
    return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def main(folder, film_frames=FILM):
    with open_server(0) as web, chromium() as browser:
        add_page(web, sample=DEMO_CLIP)
        web.start(Inverter, Blendshapes())
        page = browser.new_page(viewport={"width": 1100, "height": 700})
        page.goto(web.url)
        page.select_option("#target", label="/i/ as in see")
        page.locator("#play:enabled").wait_for()
        film = [picture(page, frame) for frame in film_frames]
        page.select_option("#target", index=0)
        page.add_style_tag(content=_ONLY_THE_HEADS)
        page.set_viewport_size({"width": PANEL[0], "height": PANEL[1]})
        sheet = Image.new("RGB", (3 * PANEL[0], 2 * PANEL[1]))
        for index, frame in enumerate(SOUNDS):
            sheet.paste(picture(page, frame), (PANEL[0] * (index % 3), PANEL[1] * (index // 3)))
    sheet.quantize(64).save(folder / "sounds.png", optimize=True)
    palette = film[len(film) // 3].quantize(64, Image.Quantize.FASTOCTREE)
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in film)
    first.save(
        folder / "view.gif", save_all=True, append_images=rest, duration=50, loop=0, optimize=True
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
