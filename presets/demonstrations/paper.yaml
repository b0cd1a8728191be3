# If an ablation removes a command, its step uses the bash equivalent.
history:
  - role: user
    content: |
      Resolve this issue in the repository at /srv/tally.
      <issue>
      median([1, 2, 3, 4]) gives 3. It should give 2.5.
      </issue>
  - role: assistant
    content: |
      First I will make the problem happen.
      ```
      python -c "from tally import median; print(median([1, 2, 3, 4]))"
      ```
  - role: user
    content: |
      3
      (exit code 0)
  - role: assistant
    with: search_dir
    content: |
      That is the wrong answer from the issue. Where is the function?
      ```
      search_dir "def median"
      ```
  - role: user
    with: search_dir
    content: |
      Found 1 match for "def median" in 1 file under /srv/tally
      /srv/tally/tally/stats.py (1 match)
  - role: assistant
    without: search_dir
    content: |
      That is the wrong answer from the issue. Where is the function?
      ```
      grep -rn "def median" .
      ```
  - role: user
    without: search_dir
    content: |
      ./tally/stats.py:1:def median(values):
      (exit code 0)
  - role: assistant
    with: open
    content: |
      I will read it.
      ```
      open tally/stats.py
      ```
  - role: user
    with: open
    content: |
      [File: /srv/tally/tally/stats.py (3 lines total)]
      (this is the beginning of the file)
        1| def median(values):
        2|     ordered = sorted(values)
        3|     return ordered[len(ordered) // 2]
      (this is the end of the file)
  - role: assistant
    without: open
    content: |
      I will read it.
      ```
      cat tally/stats.py
      ```
  - role: user
    without: open
    content: |
      def median(values):
          ordered = sorted(values)
          return ordered[len(ordered) // 2]
      (exit code 0)
  - role: assistant
    with: edit
    content: |
      With an even number of values there are two in the middle, and line 3 takes only the upper one.
      ```
      edit 3:3
          middle = len(ordered) // 2
          if len(ordered) % 2:
              return ordered[middle]
          return (ordered[middle - 1] + ordered[middle]) / 2
      end_of_edit
      ```
  - role: user
    with: edit
    content: |
      [File: /srv/tally/tally/stats.py (6 lines total)]
      (this is the beginning of the file)
        1| def median(values):
        2|     ordered = sorted(values)
        3|     middle = len(ordered) // 2
        4|     if len(ordered) % 2:
        5|         return ordered[middle]
        6|     return (ordered[middle - 1] + ordered[middle]) / 2
      (this is the end of the file)
      The edit was applied.
  - role: assistant
    without: edit
    content: |
      With an even number of values there are two in the middle, and line 3 takes only the upper one.
      ```
      sed -i 3d tally/stats.py && cat >>tally/stats.py <<'EOF'
          middle = len(ordered) // 2
          if len(ordered) % 2:
              return ordered[middle]
          return (ordered[middle - 1] + ordered[middle]) / 2
      EOF
      ```
  - role: user
    without: edit
    content: |
      (exit code 0)
  - role: assistant
    content: |
      Now I will check both an even and an odd count.
      ```
      python -c "from tally import median; print(median([1, 2, 3, 4]), median([1, 2, 3]))"
      ```
  - role: user
    content: |
      2.5 2
      (exit code 0)
  - role: assistant
    content: |
      Both are right, and I left no scratch files.
      ```
      submit
      ```
