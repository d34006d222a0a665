"""The demo's scorecard, in headless Chromium."""

import html
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

SVG = "{http://www.w3.org/2000/svg}"

# Opens the page in a frame of a given width, unfolds it, and presses every button.
PROBE = """<!DOCTYPE html><meta charset="utf-8"><pre></pre><script>
const probe = frame => {
  const view = frame.contentWindow, page = view.document;
  const all = selector => [...page.querySelectorAll(selector)];
  all("details").forEach(details => details.open = true);
  const saved = [];
  view.Blob = class { constructor(parts) { saved.push({text: parts.join("")}); } };
  view.URL.createObjectURL = () => "#";
  view.HTMLAnchorElement.prototype.click = function () { saved.at(-1).name = this.download; };
  all("button:not([hidden])").forEach(button => button.click());
  const outside = text => {
    const box = text.getBoundingClientRect(), panel = text.closest("svg").getBoundingClientRect();
    return box.width > 0 && (box.left < panel.left - 1 || box.right > panel.right + 1 ||
                             box.top < panel.top - 1 || box.bottom > panel.bottom + 1);
  };
  const pixels = text => parseFloat(view.getComputedStyle(text).fontSize) * text.getScreenCTM().a;
  document.querySelector("pre").textContent = JSON.stringify({
    saved,
    titles: all("summary").map(summary => summary.textContent),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    clipped: all("svg text").filter(outside).map(text => text.textContent),
    smallest: Math.min(...all("svg text:not([transform])").map(pixels)),
    links: all("[src], [href]").length,
    columns: new Set(all("figure")[0].querySelectorAll(".panels > svg").values()
                     .map(panel => panel.getBoundingClientRect().left)).size,
  });
  frame.remove();
};
</script><iframe width="%d" height="800" onload="probe(this)" srcdoc="%s"></iframe>"""


@pytest.fixture(scope="module", params=[360, 1200])
def page(request, demo, tmp_path_factory):
    browser = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    folder = tmp_path_factory.mktemp("browser")
    scorecard = (demo()[0] / "scorecard.html").read_text()
    (folder / "probe.html").write_text(PROBE % (request.param, html.escape(scorecard)))
    flags = [
        "--headless",
        "--no-sandbox",  # Its sandbox does not start in a container.
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={folder}/profile",
        "--dump-dom",
    ]
    command = [browser, *flags, (folder / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return {
        "width": request.param,
        **json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.S)[1])),
    }


def test_fits_the_screen_and_needs_nothing_else(page):
    assert page["overflow"] == 0
    assert page["clipped"] == []
    assert page["smallest"] >= 8.5
    assert page["columns"] == {360: 1, 1200: 3}[page["width"]]
    assert page["links"] == 0


def test_each_figure_saves_as_svg_with_its_caveats(page):
    for words in ["against pretrained", "Error against lead", "Map of", "One ", "Training curve"]:
        assert any(words in title for title in page["titles"]), words
    assert len({file["name"] for file in page["saved"]}) == len(page["titles"])
    for title, file in zip(page["titles"], page["saved"], strict=True):
        root = ElementTree.fromstring(file["text"])
        words = " ".join(text.text for text in root.findall(SVG + "text"))
        assert file["name"].endswith(".svg")
        assert words.startswith(title)
        assert "simulated" in words
        panels = root.findall(SVG + "svg")
        assert max(float(p.get("y")) + float(p.get("height")) for p in panels) < float(
            root.get("height")
        )
        if title.startswith("Map of"):
            assert all(panel.find(f".//{SVG}path[@class='coast']").get("d") for panel in panels)
