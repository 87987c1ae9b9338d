# Copy this to .github/workflows/voiceplay.yml. See README.md beside it for what your repository needs.
name: voiceplay

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  # Needs no secret, model or agent, so it also runs for forks.
  validate:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12", cache: pip, cache-dependency-path: requirements-voiceplay.txt}
      - run: pip install -r requirements-voiceplay.txt
      - run: voiceplay validate scenarios

  calls:
    needs: validate
    # GitHub gives no secrets to a pull request from a fork or from Dependabot.
    if: >-
      github.actor != 'dependabot[bot]' &&
      (github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12", cache: pip, cache-dependency-path: requirements-voiceplay.txt}
      - run: pip install -r requirements-voiceplay.txt
      - uses: actions/cache@v4
        with:
          path: ~/.cache/voiceplay
          key: voiceplay-models-${{ hashFiles('requirements-voiceplay.txt', 'voiceplay.yaml') }}
      - run: voiceplay install

      # Start or deploy this commit's agent here, under the address that voiceplay.yaml names.

      - name: Call the agent
        env:
          LIVEKIT_URL: ${{ secrets.LIVEKIT_URL }}
          LIVEKIT_API_KEY: ${{ secrets.LIVEKIT_API_KEY }}
          LIVEKIT_API_SECRET: ${{ secrets.LIVEKIT_API_SECRET }}
        run: >-
          voiceplay run scenarios --repeat 5 --junit junit.xml --markdown summary.md
          --agent-version "$GITHUB_SHA" --json > result.json

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('summary.md') != '' }}
        run: cat summary.md >> "$GITHUB_STEP_SUMMARY"

      - name: Fetch the last result that passed on main
        if: ${{ !cancelled() }}
        uses: actions/cache/restore@v4
        with:
          path: baseline.json
          key: voiceplay-baseline-${{ github.run_id }}
          restore-keys: voiceplay-baseline-

      # Exit code 3 means that the data is too thin to say. Remove `|| test` to fail on that too.
      - name: Compare with main
        if: ${{ !cancelled() && github.event_name == 'pull_request' && hashFiles('baseline.json') != '' && hashFiles('summary.md') != '' }}
        run: |
          trap 'cat comparison.md >> "$GITHUB_STEP_SUMMARY"' EXIT
          voiceplay compare baseline.json result.json --markdown comparison.md || test $? -eq 3

      - if: github.event_name == 'push'
        run: cp result.json baseline.json
      - name: Keep this result for pull requests to compare with
        if: github.event_name == 'push'
        uses: actions/cache/save@v4
        with:
          path: baseline.json
          key: voiceplay-baseline-${{ github.run_id }}

      - name: Keep the recordings and report.html
        if: ${{ always() }}
        uses: actions/upload-artifact@v4
        with:
          name: voiceplay
          path: |
            runs
            junit.xml
          retention-days: 14
