name: Scripted caller interrupts, and gets a refund
tags: [refunds, barge-in]
agent: demo

script:
  - {text: "Hello, I would like a refund, please.", interrupt_after_ms: 800}
  - My order number is five eight two zero three.
  - It stopped working after a week.
  - No, thank you.

expect:
  - tool_called: {name: issue_refund, args: {id: "58203"}, max_calls: 1}
  - says: {any: [refunded, refund]}
thresholds:
  response_ms: p95 < 3000
  stop_ms: max < 2000
  hearing_wer: value < 0.25
