"""The rule that a trained policy has to beat."""

from battery.env import BUY, HOLD, SELL


def buy_low_sell_high(observation):
    price, last_day = observation[:2]
    if price < 0.8 * last_day:
        return BUY
    return SELL if price > 1.2 * last_day else HOLD
