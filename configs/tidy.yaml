# Renames, moves and deletes files in the workspace. Each change is shown first, and waits for your approval.
default_agent: Tidier
workers:
  Tidier:
    type: code
    writable: ["{workspace}"]
    examples:
      - user: |-
          Files: photos/cat.jpg, photos/dog.jpg
          Task: In photos, put old_ before each name
        reply: |-
          ```python
          for path in sorted(Path('photos').iterdir()):
              target = path.with_name(f'old_{path.name}')
              path.rename(target)
              print(path, '->', target)
          ```
      - user: |-
          letters/a.txt is a text file, which starts:
          Ref: 77-104
          Files: letters/a.txt, letters/b.txt
          Task: Rename the letters by reference
        reply: |-
          ```python
          for path in sorted(Path('letters').iterdir()):
              reference = re.search(r'Ref: (\S+)', path.read_text()).group(1)
              target = path.with_name(f'{reference}{path.suffix}')
              path.rename(target)
              print(path, '->', target)
          ```
