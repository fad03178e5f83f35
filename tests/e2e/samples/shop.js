import { record } from "./ledger.js";

export const CURRENCY = "EUR";

export class Cart {
  prices = [];

  /** Sums the prices. */
  total() {
    const hidden_detail = this.prices.reduce((a, b) => a + b, 0);
    return hidden_detail;
  }
}

export class Order {
  cart = new Cart();
  shipping = 0;

  total = () => {
    const hidden_detail = this.cart.total();
    return hidden_detail + this.shipping;
  };
}

export function checkout(order) {
  const hidden_detail = order.total();
  return record(hidden_detail);
}
