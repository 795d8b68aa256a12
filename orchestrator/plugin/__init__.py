"""All that a worker may use, ours included. These names are public; docs/reference/plugins.md describes them."""

from orchestrator.background import call_off_loop
from orchestrator.core.checklist import Checklist
from orchestrator.core.elements import as_text
from orchestrator.core.events import Check, Lesson, Message, Outcome, Reading, ResultTable, Token
from orchestrator.core.headings import in_sentence
from orchestrator.core.identity import version_of
from orchestrator.core.json_schema import check_json, object_schema
from orchestrator.core.lessons import offer_of
from orchestrator.core.mentions import files_missing, files_named, is_named
from orchestrator.core.output_schema import fields_of
from orchestrator.core.plan import Plan
from orchestrator.core.plan_checks import mistakes_in
from orchestrator.core.readings import MOST_READINGS
from orchestrator.core.result import StepResult
from orchestrator.core.syntax import parse_python
from orchestrator.data.documents import is_document, pages_in
from orchestrator.data.parts.series import of_series_named, patterns_named
from orchestrator.data.spreadsheets import all_rows, as_csv, as_workbook
from orchestrator.data.tables import is_table
from orchestrator.engine.importing import load
from orchestrator.engine.planner.reader import read_steps
from orchestrator.engine.step import StepContext
from orchestrator.engine.worker import Worker
from orchestrator.errors import BadReply, OptionError, OrchestratorError, StepError, Unreadable, did_you_mean
from orchestrator.models.embeddings import Embedder
from orchestrator.models.json_reply import json_in
from orchestrator.models.odds import Scored
from orchestrator.plugin.data import Data
from orchestrator.plugin.sandbox import Sandbox
from orchestrator.sandbox.folders import Folders
from orchestrator.text import characters_in, counted, fit, one_line

__all__ = [
    "MOST_READINGS",
    "BadReply",
    "Check",
    "Checklist",
    "Data",
    "Embedder",
    "Folders",
    "Lesson",
    "Message",
    "OptionError",
    "OrchestratorError",
    "Outcome",
    "Plan",
    "Reading",
    "ResultTable",
    "Sandbox",
    "Scored",
    "StepContext",
    "StepError",
    "StepResult",
    "Token",
    "Unreadable",
    "Worker",
    "all_rows",
    "as_csv",
    "as_text",
    "as_workbook",
    "call_off_loop",
    "characters_in",
    "check_json",
    "counted",
    "did_you_mean",
    "fields_of",
    "files_missing",
    "files_named",
    "fit",
    "in_sentence",
    "is_document",
    "is_named",
    "is_table",
    "json_in",
    "load",
    "mistakes_in",
    "object_schema",
    "of_series_named",
    "offer_of",
    "one_line",
    "pages_in",
    "parse_python",
    "patterns_named",
    "read_steps",
    "version_of",
]
