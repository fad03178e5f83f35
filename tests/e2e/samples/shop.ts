import { record } from "./ledger.js";

export const CURRENCY = "EUR";

export interface Receipt {
  amount: number;
}

export class Cart {
  prices: number[] = [];

  /** Sums the prices. */
  total(): number {
    const hidden_detail = this.prices.reduce((a, b) => a + b, 0);
    return hidden_detail;
  }
}

export class Order {
  cart = new Cart();
  shipping = 0;

  total = (): number => {
    const hidden_detail = this.cart.total();
    return hidden_detail + this.shipping;
  };
}

export function checkout(order: Order): Receipt {
  const hidden_detail = order.total();
  return record(hidden_detail);
}
