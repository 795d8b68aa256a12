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
          Dear reader
          Sent: 2021-11-30
          Files: letters/a.txt, letters/b.txt
          Task: Name the letters after the day that they were sent
        reply: |-
          ```python
          for path in sorted(Path('letters').iterdir()):
              date = re.search(r'\d{4}-\d\d-\d\d', path.read_text()).group()
              target = path.with_name(f'{date}_{path.name}')
              path.rename(target)
              print(path, '->', target)
          ```
