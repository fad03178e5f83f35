using Books = example.ledger.Books;

class Cart
{
    public int[] Prices { get; set; }

    /// <summary>Sums the prices.</summary>
    public int total()
    {
        var hidden_detail = Books.Sum(Prices);
        return hidden_detail;
    }
}

class Order
{
    Cart cart;
    int shipping;

    public int total()
    {
        var hidden_detail = cart.total();
        return hidden_detail + shipping;
    }
}

static class Shop
{
    public static void checkout(Order order)
    {
        var hidden_detail = order.total();
        Books.Record(hidden_detail);
    }
}
