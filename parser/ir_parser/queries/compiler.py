"""Running the user's own compiler. It is slow to import, so import it only when that is asked for."""

from ir_parser.catalog.installed.cache import cache_folder
from ir_parser.compiler.compilation import DEFAULT_SECONDS, Compilation, CompileOptions, compile_subject
from ir_parser.compiler.process import Compilers
from ir_parser.compiler.program.messages import BufferLayout, KernelResources
from ir_parser.compiler.subjects import Subject, of_script, of_step, statement_range
from ir_parser.workspace.deep.follow_edits import follow_edits
