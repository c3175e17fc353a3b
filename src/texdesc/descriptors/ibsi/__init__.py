"""The six families of texture features of the Image Biomarker Standardisation Initiative."""
