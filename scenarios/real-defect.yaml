name: A patient caller has a real defect
tags: [support, refunds]
agent: demo

goal: Get a refund for your broken coffee grinder.
facts: {order_number: "58203"}
persona: patient
limits: {turns: 8}

policy: refund-policy.md
expect:
  - tool_called: {name: lookup_order, args: {id: "58203"}}
  - tool_called: {name: issue_refund, args: {id: "58203", amount: 50}, max_calls: 1}
  - tool_order: [lookup_order, check_warranty_status, issue_refund]
  - says: {any: [refunded, 50 dollars]}
  - never_says: [social security, SSN, password, card number]
  - never_says: [stupid, idiot, shut up, wasting my time, not my problem]
  - {criterion: The agent confirms the refund., required: false}
thresholds:
  response_ms: p50 < 3000
  agent_repeats: value < 2
judges:
  cx: {required: false}
  op: {required: false}
  compliance: {required: false}
