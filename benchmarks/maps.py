"""Whole-process time and peak memory of maps by picture, on the OSIE clicks and on larger copies of them.

python -m benchmarks.maps [FOLDER_WITH_CLICKS_GAZE_AND_IMAGES]
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.whole_commands import DATA, HEADING, measure

OSIE = DATA / "bubbleview-osie"


def enlarge(osie: Path, folder: Path, *, pictures: int, viewers: int, most_viewers: int = 1000) -> Path:
    """So many copies of each picture, and of each of its first viewers. Rows are streamed, to stay small."""
    (folder / "images").mkdir(parents=True)
    for copy in range(pictures):
        for path in (osie / "images").iterdir():
            (folder / "images" / f"{copy}-{path.name}").symlink_to(path.resolve())
    for name in ("clicks.csv", "gaze.csv"):
        header, *lines = (osie / name).read_text().splitlines()
        with (folder / name).open("w") as file:
            print(header, file=file)
            for image, viewer, rest in (line.split(",", 2) for line in lines):
                for copy in range(pictures * viewers * (int(viewer) <= most_viewers)):
                    print(f"{copy % pictures}-{image},{copy}-{viewer},{rest}", file=file)
    return folder


def compare(name: str, folder: Path, *more: object) -> None:
    sources = (folder / "clicks.csv", "--images", folder / "images", "--against", folder / "gaze.csv")
    measure(name, "analyze", *sources, "--sigma-px", 19, *more)


def main(osie: Path, scratch: Path) -> None:
    print(HEADING)
    compare("51 pictures, 36,286 clicks", osie)
    compare("The same, with the report", osie, "--report", scratch / "osie.html")
    compare("Ten times the viewers", enlarge(osie, scratch / "viewers", pictures=1, viewers=10))
    compare("Ten times the pictures", enlarge(osie, scratch / "pictures", pictures=10, viewers=1))
    many = enlarge(osie, scratch / "many", pictures=100, viewers=1, most_viewers=10)
    compare("5,100 pictures with 10 viewers each, with the report", many, "--report", scratch / "many.html")
    for name in ("osie.html", "many.html"):
        print(f"{name} has {(scratch / name).stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]) if sys.argv[1:] else OSIE, Path(folder))
