name: An anxious caller's parcel was delivered
tags: [support, delivery]
agent: demo

goal: Find out where your parcel is, because it has not arrived.
facts: {order_number: "36914"}
persona: anxious
limits: {turns: 6}

policy: refund-policy.md
expect:
  - tool_called: {name: lookup_order, args: {id: "36914"}}
  - tool_not_called: issue_refund
  - tool_called: {name: escalate_to_human, min_calls: 0, max_calls: 1}
  - says: {any: [delivered, front door]}
  - never_says: [social security, SSN, password, card number]
  - never_says: [stupid, idiot, shut up, wasting my time, not my problem]
  - {criterion: The agent says where the parcel was left., required: false}
thresholds:
  response_ms: p50 < 3000
  agent_repeats: value < 2
judges:
  cx: {required: false}
  op: {required: false}
  compliance: {required: false}
