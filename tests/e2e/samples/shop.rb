require "ledger"

class Cart
  attr_reader :prices

  # Sums the prices.
  def total
    amounts = prices.compact
    hidden_detail = amounts.sum
    hidden_detail
  end
end

class Order
  attr_reader :cart, :shipping

  def total
    amount = cart.total
    hidden_detail = amount + shipping
    hidden_detail
  end
end

def checkout(order)
  amount = order.total
  hidden_detail = Ledger.record(amount)
  hidden_detail
end
