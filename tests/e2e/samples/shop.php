<?php

require_once 'ledger.php';

class Cart
{
    public array $prices = [];

    /** Sums the prices. */
    public function total(): int
    {
        $hidden_detail = array_sum($this->prices);
        return $hidden_detail;
    }
}

class Order
{
    public Cart $cart;
    public int $shipping = 0;

    public function total(): int
    {
        $hidden_detail = $this->cart->total();
        return $hidden_detail + $this->shipping;
    }
}

function checkout(Order $order): void
{
    $hidden_detail = $order->total();
    record($hidden_detail);
}
