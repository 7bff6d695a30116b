"""What footage is refused."""

from gaitpoise.errors import UnreadableInput as UnreadableInput
from gaitpoise.files import check_size as check_size
