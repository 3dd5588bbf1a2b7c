"""Do these representations agree?"""
