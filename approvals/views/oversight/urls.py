from django.urls import path

from approvals.views.oversight import timeline

urlpatterns = [path("timeline", timeline.show)]
