name: Tsugi

on:
  issues:
    types: [labeled]
  issue_comment:
    types: [created]
  pull_request_review:
    types: [submitted]

permissions:
  contents: write
  issues: write
  pull-requests: write

jobs:
  fix:
    # This condition only avoids starting a runner. Tsugi itself checks that the sender has write access.
    if: >-
      github.event.label.name == 'agent-fix' ||
      startsWith(github.event.comment.body, '/tsugi') ||
      (startsWith(github.event.pull_request.head.ref, 'tsugi/') &&
      github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ubuntu-latest
    timeout-minutes: 60
    concurrency: tsugi-${{ github.event.issue.number || github.event.pull_request.number }}
    steps:
      - uses: YOUR_ORG/tsugi@main
        with:
          max-steps: 100
          cost-limit: 3
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
