def price(zone, kilos, express=False):
    """In cents."""
    if zone == "home":
        cents = 400
        if kilos > 2:
            cents = cents + (kilos - 2) * 50
        if express:
            cents = cents * 2
    elif zone == "near":
        cents = 900
        if kilos > 2:
            cents = cents + 120 * (kilos - 2)
        if express:
            cents = cents + cents
    elif zone == "far":
        cents = 1500
        if kilos > 1:
            cents = cents + kilos * 300 - 300
        if express:
            cents = cents * 3
    else:
        raise ValueError("unknown zone: " + zone)
    return round(cents)
