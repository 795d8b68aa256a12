# Renames, moves and deletes files in the workspace. Each change is shown first, and waits for your approval.
default_agent: Tidier
workers:
  Tidier:
    type: code
    writable: ["{workspace}"]
    examples:
      - user: "Files: logs/app 1.txt, logs/app 2.txt\nTask: In logs, change each file's ending to .log"
        reply: |-
          ```python
          for path in sorted(Path('logs').iterdir()):
              target = path.with_name(path.stem + '.log')
              path.rename(target)
              print(path, '->', target)
          ```
