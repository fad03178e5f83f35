#include "ledger.h"

#define MAX_ITEMS 16

struct Cart {
    int prices[MAX_ITEMS];
    int count;
};

/* Sums the prices. */
int cart_total(const struct Cart *cart)
{
    int hidden_detail = 0;

    for (int i = 0; i < cart->count; i++)
        hidden_detail += cart->prices[i];
    return hidden_detail;
}

struct receipt *checkout(const struct Cart *cart)
{
    int hidden_detail = cart_total(cart);

    return ledger_record(hidden_detail);
}
