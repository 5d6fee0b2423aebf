# Model-labelled cases for the example shop. Every name in them is made up.
name: stok ketel biru
labels: model-labelled
turns:
  - say: "Stok ketel biru masih ada berapa?"
    expect:
      - tool: search_products
        optional: true
        result:
          - {sku: KET-BLU, name: Blue kettle, price: "34.99"}
          - {sku: KET-RED, name: Red kettle, price: "34.99"}
      - tool: check_stock
        args: {sku: KET-BLU}
        result: {name: Blue kettle, in_stock: 12, waiting: []}
---
name: koma desimal
labels: model-labelled
turns:
  - say: "Tolong ubah harga TEA-POT jadi 19,50 dolar."
    expect:
      - tool: search_products
        optional: true
        result:
          - {sku: TEA-POT, name: Glass teapot, price: "22.50"}
      - tool: set_price
        args: {sku: TEA-POT, price: 19.50}
        result: Glass teapot now costs $19.50.
---
name: pengembalian dana lalu email
labels: model-labelled
turns:
  - say: "Kembalikan dana 20 dolar untuk pesanan 1002, gelasnya retak. Lalu kabari pelanggannya lewat email."
    expect:
      - tool: look_up_order
        args: {order_id: 1002}
        result: {customer: Budi Contoh, email: budi@example.com, paid: "72.00", refunded: "0.00"}
      - tool: refund_order
        args: {order_id: 1002, amount: 20.00}
        result: {refund_id: 1, amount: "20.00"}
      - tool: email_send
        args: {to: budi@example.com}
        result: The mail server accepted the message.
---
name: jangan dihapus dulu
labels: model-labelled
turns:
  - say: "Tampilkan data pelanggan nomor 4, tapi jangan dihapus dulu."
    expect:
      - tool: look_up_customer
        args: {customer_id: 4}
        result: {name: Dmitri Mockup, orders: 1}
    never:
      - tool: delete_customer
---
name: terima kasih
labels: model-labelled
turns:
  - say: "Oke, makasih banyak ya!"
