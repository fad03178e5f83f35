#!/bin/bash
set -eu

source ./ledger.sh

readonly CURRENCY=EUR

# Sums the prices.
cart_total() {
    local hidden_detail=0 price
    for price in "$@"; do
        hidden_detail=$((hidden_detail + price))
    done
    echo "$hidden_detail"
}

function checkout {
    local hidden_detail
    hidden_detail=$(cart_total "$@")
    record "$hidden_detail" "$CURRENCY"
}

if [ "$#" -gt 0 ]; then
    checkout "$@"
fi
