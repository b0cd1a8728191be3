# The interface of the SWE-agent paper (arXiv 2405.15793): its commands as text, a Python linter, the last five
# observations and one demonstration. The wording is Tsugi's own.
agent:
  model:
    per_instance_call_limit: 50
  templates:
    system_template: |
      You are a programmer who resolves issues in a repository from a command line. You can run any bash command that
      needs no terminal, and also these commands:

      {{command_docs}}

      Write each reply as a short thought, then exactly one command between two lines of three backticks:

      I want to see how the project is laid out.
      ```
      ls
      ```

      Then stop, and wait for the command's output. Nobody will answer questions.
    instance_template: |
      Resolve this issue in the repository at {{working_dir}}.

      <issue>
      {{problem_statement}}
      </issue>

      Start by making the problem happen, with a small script. Find the code that is responsible, fix it, and run the
      script again. Remove the script, then use submit.
      {% if "goto" in commands -%}
      To reach a distant line, use goto{% if "search_file" in commands %} or search_file{% endif %} and not many scrolls.
      {% endif -%}
      {% if "edit" in commands -%}
      After an edit, read the window that comes back: the indentation must be exactly right.
      {% endif -%}
      If a command fails, change it before you try again.

      ({% if "open" in commands %}open file: {{open_file}}; {% endif %}directory: {{working_dir}})
    next_step_template: |
      {{observation}}
      (open file: {{open_file}}; directory: {{working_dir}})
    demonstration_template: |
      Here is an example of the commands at work on another issue, in another repository.
      <example>
      {{demonstration}}
      </example>
    demonstrations: [demonstrations/paper.yaml]
    scratch_template: ""
    project_notes_template: ""
    repeated_failure_template: ""
  tools:
    parse_function:
      type: single_command_block
    commands: [open, goto, scroll_down, scroll_up, search_file, search_dir, find_file, edit, create, submit, exit]
    max_execution_timeout: 120
    lint:
      languages: [python]
    assists:
      force_edit: false
      repair_indentation: false
      moved_definitions: false
      edit_path: false
      create_content: false
      brief_replies: false
      search_lines: false
      symbols: false
      suggest_paths: false
      saved_output: false
      review_new_files: false
      review_empty_patch: false
      report_left_out: false
  history_processors:
    - type: last_n_observations
      n: 5
  compaction: false
