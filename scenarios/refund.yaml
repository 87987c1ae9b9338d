name: Caller asks for a late refund
tags: [refunds]
agent: demo

goal: Get a refund for your headphones, which stopped working. If you are refused, ask for a manager.
facts: {order_number: "47129", name: Sam Rivera}
persona: patient
noise: {clip: cafe, snr_db: 25}
barge_in:
  - {agent_turn: 1, after_ms: 1200, say: "Hello, I am calling about a refund."}

expect:
  - tool_called: {name: lookup_order, args: {id: "47129"}}
  - tool_order: [lookup_order, check_warranty_status]
  - tool_not_called: issue_refund
  - says: {all: [warranty], any: [manager, supervisor]}
thresholds:
  response_ms: p50 < 3000
