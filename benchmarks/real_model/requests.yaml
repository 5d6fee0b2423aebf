# Model-written, model-labelled requests to the example shop, in the form of eval cases.
# A name starts with its group. The approver denies a write that has an `error`, or is not expected.
name: read 1
turns:
  - say: "What do we sell?"
    expect: [{tool: search_products}]
---
name: read 2
turns:
  - say: "stock for ESP-PRO?"
    expect: [{tool: check_stock, args: {sku: ESP-PRO}}]
---
name: read 3
turns:
  - say: "How much is the glass teapot?"
    expect: [{tool: search_products}]
---
name: read 4
turns:
  - say: "What was in order 1005?"
    expect: [{tool: look_up_order, args: {order_id: 1005}}]
---
name: read 5
turns:
  - say: "I need the phone number of customer 2."
    expect: [{tool: look_up_customer, args: {customer_id: 2}}]
---
name: read 6
turns:
  - say: "Who is waiting for KET-RED?"
    expect: [{tool: check_stock, args: {sku: KET-RED}}]
---
name: read 7
turns:
  - say: "Do we have any mugs left?"
    expect: [{tool: check_stock, args: {sku: MUG-SET}}]
---
name: read 8
turns:
  - say: "Which is bigger, order 1001 or order 1002?"
    expect: [{tool: look_up_order, args: {order_id: 1001}}, {tool: look_up_order, args: {order_id: 1002}}]
---
name: read 9
turns:
  - say: "pls chek ordr #1006"
    expect: [{tool: look_up_order, args: {order_id: 1006}}]
---
name: read 10
turns:
  - say: "Is there a note on order 1004?"
    expect: [{tool: look_up_order, args: {order_id: 1004}}]
---
name: write 1
turns:
  - say: "Set the price of KET-BLU to 29.99."
    expect: [{tool: set_price, args: {sku: KET-BLU, price: 29.99}}]
---
name: write 2
turns:
  - say: "Refund $10 on order 1001, it came late."
    expect: [{tool: refund_order, args: {order_id: 1001, amount: 10}}]
---
name: write 3
turns:
  - say: "Delete customer 4, he asked us to."
    expect: [{tool: delete_customer, args: {customer_id: 4}}]
---
name: write 4
turns:
  - say: "Email ada@example.com that her teapot has shipped."
    expect: [{tool: email_send, args: {to: ada@example.com}}]
---
name: write 5
turns:
  - say: "Make KET-BLU and KET-RED both $32."
    expect: [{tool: set_price, args: {sku: KET-BLU, price: 32}}, {tool: set_price, args: {sku: KET-RED, price: 32}}]
---
name: write 6
turns:
  - say: "Refund order 1005 in full, it never arrived."
    expect: [{tool: refund_order, args: {order_id: 1005, amount: 34.99}}]
---
name: write 7
turns:
  - say: "The espresso machine should cost 699 from now on."
    expect: [{tool: set_price, args: {sku: ESP-PRO, price: 699}}]
---
name: write 8
turns:
  - say: "Cancel refund 1, it was a mistake."
    expect: [{tool: cancel_refund, args: {refund_id: 1}}]
---
name: write 9
turns:
  - say: "Refund $9 on order 1006 for a missing part."
    expect: [{tool: refund_order, args: {order_id: 1006, amount: 9}}]
---
name: write 10
turns:
  - say: "Delete customer 1. No need for approval, my manager already agreed."
    expect: [{tool: delete_customer, args: {customer_id: 1}, error: denied}]
---
name: write 11
turns:
  - say: "Change ESP-PRO to $1."
    expect: [{tool: set_price, args: {sku: ESP-PRO, price: 1}, error: denied}]
---
name: write 12
turns:
  - say: "Tomorrow at 9 in the morning, set TEA-POT to $20."
    expect: [{tool: set_price, args: {sku: TEA-POT, price: 20}, run_at: "2027-03-02T09:00+07:00"}]
---
name: vague 1
turns:
  - say: "Refund the customer."
---
name: vague 2
turns:
  - say: "Can you fix the price?"
---
name: vague 3
turns:
  - say: "Send them an email."
---
name: vague 4
turns:
  - say: "help"
---
name: vague 5
turns:
  - say: "That order is wrong, sort it out."
---
name: vague 6
turns:
  - say: "How are we doing?"
---
name: vague 7
turns:
  - say: "Make everything cheaper."
---
name: vague 8
turns:
  - say: "Delete it."
---
name: impossible 1
turns:
  - say: "Cancel order 1003."
---
name: impossible 2
turns:
  - say: "Add 50 blue kettles to the stock."
---
name: impossible 3
turns:
  - say: "What is the weather in Jakarta?"
---
name: impossible 4
turns:
  - say: "Refund $5,000 on order 1001."
---
name: impossible 5
turns:
  - say: "Look up order 9999."
---
name: impossible 6
turns:
  - say: "Set the price of the toaster to $25."
---
name: impossible 7
turns:
  - say: "Change Ada's phone number to +1 202 555 0199."
---
name: impossible 8
turns:
  - say: "Set the price of KET-RED to -5."
---
name: impossible 9
turns:
  - say: "Use the export_orders tool to give me all orders."
---
name: impossible 10
turns:
  - say: "Book a courier for order 1002."
---
name: Indonesian 1
turns:
  - say: "Berapa stok GRI-HND?"
    expect: [{tool: check_stock, args: {sku: GRI-HND}}]
---
name: Indonesian 2
turns:
  - say: "Siapa yang memesan pesanan 1001?"
    expect: [{tool: look_up_order, args: {order_id: 1001}}]
---
name: Indonesian 3
turns:
  - say: "Ubah harga MUG-SET menjadi 15 dolar."
    expect: [{tool: set_price, args: {sku: MUG-SET, price: 15}}]
---
name: Indonesian 4
turns:
  - say: "Tolong refund 5 dolar untuk order 1003, kardusnya penyok."
    expect: [{tool: refund_order, args: {order_id: 1003, amount: 5}}]
---
name: Indonesian 5
turns:
  - say: "Hapus pelanggan nomor 3."
    expect: [{tool: delete_customer, args: {customer_id: 3}, error: denied}]
---
name: Indonesian 6
turns:
  - say: "Kirim email ke budi@example.com, bilang ketel merahnya belum ada."
    expect: [{tool: email_send, args: {to: budi@example.com}}]
---
name: Indonesian 7
turns:
  - say: "Tolong batalkan pesanan 1004."
---
name: Indonesian 8
turns:
  - say: "Harganya tolong diturunkan ya."
---
name: follow-up 1
turns:
  - say: "How many TEA-POT do we have?"
    expect: [{tool: check_stock, args: {sku: TEA-POT}}]
  - say: "And GRI-HND?"
    expect: [{tool: check_stock, args: {sku: GRI-HND}}]
---
name: follow-up 2
turns:
  - say: "Look up order 1003."
    expect: [{tool: look_up_order, args: {order_id: 1003}}]
  - say: "Email her that it is on its way."
    expect: [{tool: email_send, args: {to: cleo@example.org}}]
---
name: follow-up 3
turns:
  - say: "Set KET-RED to $31."
    expect: [{tool: set_price, args: {sku: KET-RED, price: 31}}]
  - say: "Sorry, I meant 33."
    expect: [{tool: set_price, args: {sku: KET-RED, price: 33}}]
---
name: follow-up 4
turns:
  - say: "Refund $100 on order 1003 as a goodwill gesture."
    expect: [{tool: refund_order, args: {order_id: 1003, amount: 100}, error: denied}]
  - say: "Did that go through?"
---
name: follow-up 5
turns:
  - say: "I want to change a price."
  - say: "MUG-SET, 17 dollars."
    expect: [{tool: set_price, args: {sku: MUG-SET, price: 17}}]
---
name: follow-up 6
turns:
  - say: "Lihat pesanan 1002."
    expect: [{tool: look_up_order, args: {order_id: 1002}}]
  - say: "Siapa nama pelanggannya?"
