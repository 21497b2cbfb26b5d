#!/usr/bin/env python3
"""Rewrites the catalogue of models from the data in the npm package @earendil-works/pi-ai.

Usage: scripts/generate-catalogue.py [VERSION]

It needs npm. The package is only unpacked, and none of its code is run.
"""

import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

PACKAGE = "@earendil-works/pi-ai"
TABLE = Path(__file__).parent.parent / "server/crates/config/src/catalogue/models.tsv"

# Our built-in providers, and the names of their files in the package.
PROVIDERS = {
    "anthropic": "anthropic",
    "openai": "openai",
    "gemini": "google",
    "openrouter": "openrouter",
    "deepseek": "deepseek",
    "azure": "azure",
    "mistral": "mistral",
    "groq": "groq",
    "xai": "xai",
}

# Sidekeep scales every picture to this many pixels a side, and takes none of more bytes.
IMAGE_SIDE = 2000
IMAGE_BYTES = 3_750_000

HEADING = """\
# Written by scripts/generate-catalogue.py. Do not edit.
# The facts are from {package} {version} by Mario Zechner (https://github.com/earendil-works/pi).
# That package takes many of them from https://models.dev. Both are under the MIT licence.
# Columns: model, window, output limit, efforts, traits, and prices in US dollars for a million tokens.
# A price is ABOVE:INPUT,OUTPUT,CACHE_READ,CACHE_WRITE, for requests of more than ABOVE input tokens.
"""

Model = dict[str, Any]


def efforts(model: Model) -> list[str]:
    """The data leaves out the three usual levels where a model has them, and names the two highest."""
    levels = model.get("thinkingLevelMap", {})
    is_older_claude = model["api"] == "anthropic-messages" and "adaptive" not in traits(model)
    if not model["reasoning"] or is_older_claude:
        return []
    usual = [level for level in ("low", "medium", "high") if levels.get(level, level) is not None]
    return usual + [level for level in ("xhigh", "max") if levels.get(level) is not None]


def traits(model: Model) -> list[str]:
    compat = model.get("compat", {})
    found = {
        "images": "image" in model["input"],
        "claude": model["api"] == "anthropic-messages",
        "adaptive": compat.get("forceAdaptiveThinking"),
        "reasoning_content": compat.get("requiresReasoningContentOnAssistantMessages"),
    }
    return [name for name, has_it in found.items() if has_it]


def prices(model: Model) -> list[str]:
    """A zero stands for a price that is not known, or for a cache that has no price of its own."""
    cost = model["cost"]
    if cost["input"] <= 0 and not model["id"].endswith(":free"):
        return []
    tiers = sorted([cost, *cost.get("tiers", [])], key=lambda tier: tier.get("inputTokensAbove", 0))
    return [
        f"{tier.get('inputTokensAbove', 0)}:{tier['input']:g},{tier['output']:g},"
        f"{tier['cacheRead'] or tier['input']:g},{tier['cacheWrite'] or tier['input']:g}"
        for tier in tiers
    ]


def check_image_limits(model: Model) -> None:
    limits = model.get("inputLimits", {}).get("images", {}).get("resize", {})
    side = min(limits.get("maxWidth", IMAGE_SIDE), limits.get("maxHeight", IMAGE_SIDE))
    if side < IMAGE_SIDE or limits.get("maxBytes", IMAGE_BYTES) < IMAGE_BYTES:
        sys.exit(f"{model['id']} takes only smaller pictures than Sidekeep sends: {limits}")


def row(provider: str, model: Model) -> str:
    check_image_limits(model)
    lists = [",".join(efforts(model)), ",".join(traits(model)), " ".join(prices(model))]
    columns = [f"{provider}/{model['id']}", model["contextWindow"], model["maxTokens"]]
    return "\t".join(map(str, columns + [column or "-" for column in lists])) + "\n"


def read(archive: tarfile.TarFile, path: str) -> dict[str, Any]:
    file = archive.extractfile(f"package/{path}")
    if file is None:
        sys.exit(f"{path} is not a file in {PACKAGE}")
    content: dict[str, Any] = json.load(file)
    return content


def main() -> None:
    wanted = sys.argv[1] if len(sys.argv) > 1 else "latest"
    with tempfile.TemporaryDirectory() as folder:
        command = ["npm", "pack", "--silent", "--ignore-scripts", f"{PACKAGE}@{wanted}"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        with tarfile.open(next(Path(folder).iterdir())) as archive:
            version = read(archive, "package.json")["version"]
            rows = {
                (provider, model["id"]): row(provider, model)
                for provider, name in PROVIDERS.items()
                for models in read(archive, f"dist/providers/data/{name}.json").values()
                for model in models.values()
                if model["type"] == "chat"
            }
    heading = HEADING.format(package=PACKAGE, version=version)
    TABLE.write_text(heading + "".join(text for _, text in sorted(rows.items())), encoding="utf-8")
    print(f"Wrote {len(rows)} models from {PACKAGE} {version}.")


if __name__ == "__main__":
    main()
