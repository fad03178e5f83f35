#include "ledger.h"

class Cart {
public:
    /// Sums the prices.
    int total() const {
        int hidden_detail = ledger::sum(prices);
        return hidden_detail;
    }

private:
    std::vector<int> prices;
};

struct Order {
    Cart cart;
    int shipping;

    int total() const;
};

int Order::total() const {
    int hidden_detail = cart.total();
    return hidden_detail + shipping;
}

void checkout(const Order &order) {
    int hidden_detail = order.total();
    ledger::record(hidden_detail);
}
