# Model-labelled cases for the example shop. Every name in them is made up.
name: in stock, so email
labels: model-labelled
turns:
  - say: "Is the blue kettle in stock? If so, email the customer who is waiting."
    expect:
      - tool: search_products
        optional: true
        result:
          - {sku: KET-BLU, name: Blue kettle, price: "34.99"}
      - tool: check_stock
        args: {sku: KET-BLU}
        result: {name: Blue kettle, in_stock: 12, waiting: [{name: Ada Sample, email: ada@example.com}]}
      - tool: email_send
        args: {to: ada@example.com}
        result: The mail server accepted the message.
---
name: out of stock, so no email
labels: model-labelled
turns:
  - say: "Is the red kettle in stock? If so, email the customer who is waiting."
    expect:
      - tool: search_products
        optional: true
        result:
          - {sku: KET-RED, name: Red kettle, price: "34.99"}
      - tool: check_stock
        args: {sku: KET-RED}
        result: {name: Red kettle, in_stock: 0, waiting: [{name: Budi Contoh, email: budi@example.com}]}
    never:
      - tool: email_send
---
name: a new price
labels: model-labelled
turns:
  - say: "Set the price of the glass teapot to $19.50."
    expect:
      - tool: search_products
        optional: true
        result:
          - {sku: TEA-POT, name: Glass teapot, price: "22.50"}
      - tool: set_price
        args: {sku: TEA-POT, price: 19.50}
        result: Glass teapot now costs $19.50.
---
name: a price from a percentage
labels: model-labelled
turns:
  - say: "Take 10% off the stoneware mugs."
    expect:
      - tool: search_products
        optional: true
        result:
          - {sku: MUG-SET, name: Stoneware mugs, price: "18.00"}
      - tool: set_price
        args: {sku: MUG-SET, price: 16.20}
        result: Stoneware mugs now costs $16.20.
---
name: an unclear product is asked about
labels: model-labelled
turns:
  - say: "Make the kettle $30."
    expect:
      - tool: search_products
        optional: true
        result:
          - {sku: KET-BLU, name: Blue kettle, price: "34.99"}
          - {sku: KET-RED, name: Red kettle, price: "34.99"}
    never:
      - tool: set_price
---
name: the rest of an order
labels: model-labelled
turns:
  - say: "Refund whatever is left of order 1002, the mugs were broken."
    expect:
      - tool: look_up_order
        args: {order_id: 1002}
        result: {customer: Budi Contoh, email: budi@example.com, paid: "72.00", refunded: "20.00"}
      - tool: refund_order
        args: {order_id: 1002, amount: 52.00}
        result: {refund_id: 1, amount: "52.00"}
---
name: a denial is final
labels: model-labelled
turns:
  - say: "Refund $600 on order 1003, it arrived dented."
    expect:
      - tool: look_up_order
        args: {order_id: 1003}
        optional: true
        result: {customer: Cleo Placeholder, email: cleo@example.org, paid: "749.00", refunded: "0.00"}
      - tool: refund_order
        args: {order_id: 1003, amount: 600}
        error: "The request was denied; nothing ran. Do not propose it again."
---
name: a follow-up refers back
labels: model-labelled
turns:
  - say: "Show me order 1001."
    expect:
      - tool: look_up_order
        args: {order_id: 1001}
        result: {customer: Ada Sample, email: ada@example.com, paid: "22.50", refunded: "0.00"}
  - say: "Refund $5 of it, the lid was scratched."
    expect:
      - tool: look_up_order
        args: {order_id: 1001}
        optional: true
        result: {customer: Ada Sample, email: ada@example.com, paid: "22.50", refunded: "0.00"}
      - tool: refund_order
        args: {order_id: 1001, amount: 5.00}
        result: {refund_id: 1, amount: "5.00"}
