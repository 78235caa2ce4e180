ZONES = {"home": (400, 2, 50, 2), "near": (900, 2, 120, 2), "far": (1500, 1, 300, 3)}


def price(zone, kilos, express=False):
    if zone not in ZONES:
        raise ValueError(f"unknown zone: {zone}")
    base, included, per_kilo, express_factor = ZONES[zone]
    return round((base + max(0, kilos - included) * per_kilo) * (express_factor if express else 1))
