"""Where is this model certain?"""
