name: Each side gets to the end of a long turn
agent: demo
script:
  - I am calling about my broken coffee grinder and the order number is five eight two zero three.
thresholds:
  interruptions_per_turn: value == 0
  speech_wer: value < 0.3
  longest_silence_ms: value < 5000
