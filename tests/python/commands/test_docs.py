from .program import ROOT, australis

UPDATE = (
    "sed -i '/^| Key | Default/,$d' docs/configuration.md && "
    "build/australis init --keys >> docs/configuration.md"
)


def test_the_manual_lists_every_key():
    manual = (ROOT / "docs" / "configuration.md").read_text()
    assert manual.endswith(australis("init", "--keys").stdout), f"Run: {UPDATE}"
