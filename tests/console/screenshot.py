"""Makes the README's picture: `python -m tests.console.screenshot`."""

from PIL import Image
from playwright.sync_api import expect

from tests.console.browser import Console, example, open_chromium
from tests.harness import ROOT, temporary_deployment

PICTURE = ROOT / "docs/console.png"

if __name__ == "__main__":
    unused_microphone = example("alice-1")
    with temporary_deployment(None) as deployment, open_chromium(unused_microphone) as chromium:
        server = deployment.start()
        server.enroll("alice").raise_for_status()
        viewport = {"width": 1120, "height": 778}
        console = Console(chromium, server, unused_microphone, viewport=viewport).sign_in()
        console.visit("compare")
        console.field("speaker_id").fill("alice")
        console.choose("Recording", example("alice-9"))
        console.button("Compare").click()
        expect(console.button("Play hard_ss")).to_be_visible()
        console.page.evaluate("scrollTo(0, 0)")
        console.page.screenshot(path=PICTURE)
    Image.open(PICTURE).quantize(128, dither=Image.Dither.NONE).save(PICTURE, optimize=True)
