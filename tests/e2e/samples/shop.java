import example.ledger.Ledger;

class Cart {
    int[] prices;

    /** Sums the prices. */
    int total() {
        int hidden_detail = Ledger.sum(prices);
        return hidden_detail;
    }
}

class Order {
    Cart cart;
    int shipping;

    int total() {
        int hidden_detail = cart.total();
        return hidden_detail + shipping;
    }
}

class Shop {
    static void checkout(Order order) {
        int hidden_detail = order.total();
        Ledger.record(hidden_detail);
    }
}
