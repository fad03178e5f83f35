package shop

import "example.com/shop/ledger"

type Cart struct {
	Prices []int
}

// Sums the prices.
func (c *Cart) total() int {
	hidden_detail := ledger.Sum(c.Prices)
	return hidden_detail
}

type Order[T any] struct {
	Cart     Cart
	Shipping int
	Note     T
}

func (o Order[T]) total() int {
	hidden_detail := o.Cart.total()
	return hidden_detail + o.Shipping
}

func checkout(order Order[string]) error {
	hidden_detail := order.total()
	return ledger.Record(hidden_detail)
}
