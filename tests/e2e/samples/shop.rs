use crate::ledger::Ledger;

pub struct Cart {
    prices: Vec<u32>,
}

impl Cart {
    /// Sums the prices.
    pub fn total(&self) -> u32 {
        let hidden_detail = self.prices.iter().sum();
        hidden_detail
    }
}

pub struct Order<T> {
    cart: Cart,
    shipping: T,
}

impl<T: Copy + Into<u32>> Order<T> {
    pub fn total(&self) -> u32 {
        let hidden_detail = self.cart.total();
        hidden_detail + self.shipping.into()
    }
}

pub fn checkout(order: &Order<u32>, ledger: &mut Ledger) {
    let hidden_detail = order.total();
    ledger.record(hidden_detail);
}
