"""A researcher's own models. They have a module to themselves, since a saved run is tied to its source."""


class YesSayer:
    def answer(self, _: object) -> bool:
        return True


class Starer:
    def click(self, _: object) -> tuple[int, int]:
        return 12, 14

    def choose(self, _: object) -> list[str]:
        return ["1", "7"]
