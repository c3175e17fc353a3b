from .folders import SUFFIXES as SUFFIXES
from .folders import find_images as find_images
from .images import read_image as read_image
from .labels import read_labels as read_labels
from .masks import read_mask as read_mask
from .stacks import read_volume as read_volume
from .stored import MAX_PIXELS as MAX_PIXELS
