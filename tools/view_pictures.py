"""Draws the docs' pictures of the view in headless Chromium, from the demo's clip."""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image, ImageDraw
from playwright.sync_api import sync_playwright

from stream_inv import Blendshapes, Inverter
from stream_inv.audio.files import read_audio
from stream_inv.audio.sources import DEMO_CLIP
from stream_inv.serving.publisher import Publisher
from stream_inv.serving.sockets import Access
from stream_inv.sinks.fanout import Fanout
from stream_inv.sinks.zeromq import PublishedStream
from stream_inv.view.server import ViewServer

SOUNDS = {"a": 172, "i": 222, "u": 486, "m": 251, "s": 210, "k": 104}  # frame numbers
FILM = range(160, 350, 4)


def main(folder, film_frames=FILM):
    inverter, audio, stills, film = Inverter(), read_audio(DEMO_CLIP), {}, []
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    with (
        Publisher("tcp://127.0.0.1:*", Access()) as publisher,
        ViewServer(publisher.endpoint) as view,
        sync_playwright() as playwright,
    ):
        published = PublishedStream(publisher, "main", inverter)
        sinks = Fanout([published], inverter.frame_rate, Blendshapes())
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1000, "height": 580})
        page.goto(view.url)
        while not published.followed:
            publisher.greet_subscribers()
        for start in range(0, len(audio), 160):
            frames = inverter.push(audio[start : start + 160])
            sinks.write(frames)
            if len(frames) and (frames.first in film_frames or frames.first in SOUNDS.values()):
                page.locator(f'body[data-time="{frames.time[-1]:g}"]').wait_for()
                picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
                stills[frames.first] = picture
                film += [picture] * (frames.first in film_frames)
    palette = film[min(3, len(film) - 1)].quantize(96)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in film)
    first.save(
        folder / "view.gif", save_all=True, append_images=rest, duration=40, loop=0, optimize=True
    )

    sheet = Image.new("RGB", (3 * 480, 2 * 650), "white")
    for index, (sound, frame) in enumerate(SOUNDS.items()):
        left, top = 480 * (index % 3), 650 * (index // 3)
        sheet.paste(stills[frame].crop((110, 110, 590, 550)), (left, top))
        sheet.paste(stills[frame].crop((605, 52, 985, 250)), (left + 50, top + 445))
        ImageDraw.Draw(sheet).text((left + 10, top + 5), f"/{sound}/", "black", font_size=30)
    sheet.quantize(96).save(folder / "sounds.png", optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
