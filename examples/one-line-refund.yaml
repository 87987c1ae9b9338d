# A short call to the demo, for sweeps: it must make out the order number and the fault from one line.
agent: demo
facts: {order_number: "58203"}
script:
  - My coffee grinder stopped working. The order number is five eight two zero three.
limits: {linger_s: 0}
expect:
  - tool_called: {name: issue_refund, args: {id: "58203"}}
