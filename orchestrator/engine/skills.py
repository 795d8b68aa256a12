"""Code that worked, kept by name: one JSON file for each skill."""

import json
import re
from dataclasses import asdict
from pathlib import Path

from orchestrator.core.events import Skill
from orchestrator.errors import StorageError, UsageError, did_you_mean
from orchestrator.models.relevance import Picker
from orchestrator.transcript.file import write_whole
from orchestrator.transcript.privacy import make_private_folder

FORMAT = 1
MOST_OFFERED = 2
LEAST_SIMILARITY = 0.4

_NAME = re.compile(r"\w[\w-]{0,63}")


class SkillLibrary:
    def __init__(self, folder: Path, *, is_private: bool = False) -> None:
        """A folder that the team names is for sharing. The one beside the sessions is as private as they are."""
        self.folder = folder
        self._is_private = is_private

    def names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.json"))

    def get(self, name: str) -> Skill:
        path = self._existing(name)
        try:
            stored = json.loads(path.read_text(encoding="utf-8-sig"))
            if stored["format"] > FORMAT:
                raise UsageError(f"{path} has format {stored['format']}. Upgrade Orchestrator to use it.")
            return Skill(name, str(stored["task"]), str(stored["code"]))
        except (OSError, ValueError, LookupError, TypeError):
            raise UsageError(f"{path} is not a skill file. Mend it or delete it.") from None

    def read_all(self) -> tuple[list[Skill], list[str]]:
        """The skills, and a complaint for each file that could not be read."""
        skills, complaints = [], []
        for name in self.names():
            try:
                skills.append(self.get(name))
            except UsageError as error:
                complaints.append(str(error))
        return skills, complaints

    def relevant_to(self, request: str, picker: Picker) -> tuple[Skill, ...]:
        skills = {skill.name: skill for skill in self.read_all()[0]}
        tasks = {name: skill.task for name, skill in skills.items()}
        return tuple(skills[name] for name in picker.pick("skills", request, tasks, MOST_OFFERED, LEAST_SIMILARITY))

    def save(self, task: str, code: str, name: str | None = None) -> Skill:
        """Never replaces a skill. Without a name, one is made from the task, unless the same code is kept already."""
        taken = self.names()
        if name is None:
            if same := next((skill for skill in self.read_all()[0] if skill.code == code), None):
                return same
            stem = "-".join(re.findall(r"\w+", task.lower())[:6])[:56] or "skill"
            name, count = stem, 1
            while name in taken:
                count += 1
                name = f"{stem}-{count}"
        if not _NAME.fullmatch(name):
            raise UsageError(f"{name!r} cannot name a skill. Use up to 64 letters, digits, _ and -.")
        if name in taken:
            raise UsageError(f"There is a skill {name!r} already. Choose another name, or delete that one first.")
        skill = Skill(name, task, code)
        try:
            if self._is_private:
                make_private_folder(self.folder)
            write_whole(
                self.folder / f"{name}.json", json.dumps({"format": FORMAT, **asdict(skill)}, indent=1).encode()
            )
        except OSError as error:
            raise StorageError(f"Cannot save the skill in {self.folder}: {error.strerror}.") from None
        return skill

    def delete(self, name: str) -> None:
        self._existing(name).unlink()

    def _existing(self, name: str) -> Path:
        path = self.folder / f"{name}.json"
        if path.parent != self.folder or not path.is_file():
            raise UsageError(f"There is no skill {name!r} in {self.folder}.{did_you_mean(name, self.names())}")
        return path
