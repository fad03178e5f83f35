import ledger

CURRENCY = "EUR"


class Cart:
    prices: list[int]

    def total(self):
        """Sums the prices."""
        hidden_detail = sum(self.prices)
        return hidden_detail


class Order:
    cart: Cart
    shipping: int

    def total(self):
        amount = self.cart.total()
        hidden_detail = amount + self.shipping
        return hidden_detail


def checkout(order):
    amount = order.total()
    hidden_detail = ledger.record(amount)
    return hidden_detail
